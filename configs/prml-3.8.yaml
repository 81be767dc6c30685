# PRML figures 3.8 and 3.9: the predictive band and five draws from the posterior, after 1, 2, 4 and 25 points.
# The data are ours: sin(2*pi*x) with noise of sd 0.2. For 3.8 alone show [band, new], and for 3.9 [draws].
kind: kernel
data: sine.csv
range: [0, 1]
basis: {type: gaussian, n: 9, sigma: 0.1, normalized: false}
predict: {mean: 0, alpha: 2, noise: 0.2, truth: sin(2*pi*x), show: [band, draws]}
vary: {key: rows, values: [1, 2, 4, 25]}
