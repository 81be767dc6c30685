# A quadratic regression with unknown noise: four variables, checked by importance sampling.
# The data are made up: 1 + 0.8*x - 0.5*x^2, plus noise.
kind: laplace
log_density: >
  sum(normal_lpdf(y, w0 + w1*x + w2*x^2, sigma))
  + normal_lpdf(w0, 0, 5) + normal_lpdf(w1, 0, 5) + normal_lpdf(w2, 0, 5)
  + gamma_lpdf(sigma, 2, 2)
data:
  x: [-2.0, -1.8, -1.6, -1.4, -1.2, -1.0, -0.8, -0.6, -0.4, -0.2, 0.0, 0.3, 0.6, 0.9, 1.2, 1.5, 1.8, 2.1, 2.4, 2.7]
  y: [-2.41, -2.35, -1.20, -1.32, -0.51, -0.77, 0.38, 0.21, 0.93, 0.55, 1.24, 0.87, 1.61, 1.12, 1.65, 0.74, 0.98, 0.21, 0.36, -0.62]
variables:
  w0: {}
  w1: {}
  w2: {}
  sigma: {transform: log}
