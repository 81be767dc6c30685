# Each plant has its own height and its own rate of growth, and the two are correlated.
# With no priors, the mode is lme4's fit of height ~ week + (week|plant) by maximum likelihood. The data are made up.
kind: laplace
data: seedlings.csv
define:
  intercept: a + s0*u[plant]
  slope: b + s1*(r*u[plant] + sqrt(1 - r^2)*v[plant])
log_density: >
  sum(normal_lpdf(height, intercept + slope*week, sigma))
  + sum(normal_lpdf(u, 0, 1)) + sum(normal_lpdf(v, 0, 1))
latent: [u, v]
variables:
  r: {support: [-1, 1]}
  s0: {support: [0, inf]}
  s1: {support: [0, inf]}
marginals: [a, b, r, s0, s1, sigma]
