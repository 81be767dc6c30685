# Eight schools with each school's effect integrated out, which leaves two variables and an exact inner step.
# Each school's estimated effect y and its standard error s. Data of Rubin (1981).
kind: laplace
data:
  school: [A, B, C, D, E, F, G, H]
  y: [28, 8, -3, 7, -1, 1, 18, 12]
  s: [15, 10, 16, 11, 9, 11, 10, 18]
log_density: >
  sum(normal_lpdf(y, theta[school], s)) + sum(normal_lpdf(theta, mu, tau))
  + normal_lpdf(mu, 0, 5) + cauchy_lpdf(tau, 0, 5)
latent: [theta]
variables:
  tau: {transform: log}
