# PRML figures 3.8 and 3.9: the predictive band and its draws, after 1, 2, 4 and 25 points.
# The data are ours: sin(2*pi*x) with noise of sd 0.2.
kind: kernel
data: sine.csv
range: [0, 1]
basis: {type: gaussian, n: 9, sigma: 0.1, normalized: false}
predict: {mean: 0, alpha: 2, noise: 0.2}
vary: {key: rows, values: [1, 2, 4, 25]}
