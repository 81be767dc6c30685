# A posterior turns Gaussian as the sample grows: the error falls as 1/sqrt(n).
kind: laplace
log_density: n*(0.8*log(theta) + 0.2*log(1 - theta))
variables:
  theta: {support: [0, 1], range: [0.2, 1.2]}
vary: {key: constants.n, from: 5, to: 320, steps: 7, scale: log}
figures: [series, morph]
