# A regression with a category: a line for each soil, and the contrast between two of them.
# The data are made up.
kind: laplace
data: plants.csv
define:
  line: a[soil] + b*(water - mean(water))
  gain: a["loam"] - a["clay"]
log_density: >
  sum(normal_lpdf(height, line, sigma))
  + sum(normal_lpdf(a, 20, 10)) + normal_lpdf(b, 0, 5) + exponential_lpdf(sigma, 0.5)
variables:
  sigma: {transform: log}
predict: {formula: line, y: height}
figures: [predictive, marginals]
