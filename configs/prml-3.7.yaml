# PRML figure 3.7: learning a line, point by point. Each posterior is the one before it times the new point's likelihood.
# The data are ours: -0.3 + 0.5x with noise of sd 0.2. The prior's precision is 2.
kind: laplace
data: line.csv
log_density: sum(normal_lpdf(t, w0 + w1*x, 0.2)) + normal_lpdf(w0, 0, 2^-0.5) + normal_lpdf(w1, 0, 2^-0.5)
variables:
  w0: {range: [-1, 1], truth: -0.3}
  w1: {range: [-1, 1], truth: 0.5}
predict: {formula: w0 + w1*x, y: t, range: [-1, 1], show: [draws]}
limits: {predictive: [-1, 1]}
view: contour
vary: {key: rows, values: [0, 1, 2, 20], figure: [likelihood, density, predictive]}
