# One density in two parameterisations: Laplace's approximation depends on which.
kind: laplace
log_density: gamma_lpdf(lambda, 3, 1)
variables:
  lambda: {support: [0, inf], range: [-2, 10]}
vary:
  key: variables.lambda.transform
  values: [none, log]
  labels: ['in $\lambda$', 'in $\ln\lambda$']
