# Survival with censoring: a part that has not failed yet counts by its chance of lasting so long.
# The data are made up.
kind: laplace
data:
  months: [3.9, 4.3, 4.9, 6.6, 8.7, 10.2, 12.4, 12.7, 13.3, 14.3, 15.2, 15.2, 15.6, 15.8, 17.0, 17.5, 18.9, 20.0]
  failed: [1, 1, 1, 1, 1, 1, 1, 0, 1, 0, 0, 1, 1, 0, 0, 1, 0, 0]
log_density: >
  sum(failed*weibull_lpdf(months, k, lambda) + (1 - failed)*weibull_lccdf(months, k, lambda))
  + lognormal_lpdf(k, 0, 1) + lognormal_lpdf(lambda, 2, 2)
variables:
  k: {transform: log}
  lambda: {transform: log}
define:
  median: lambda*log(2)^(1/k)
predict: {formula: 'exp(weibull_lccdf(months, k, lambda))', range: [0, 35]}
labels: {predictive: share still working}
figures: [predictive, marginals]
