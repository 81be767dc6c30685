# PRML figures 3.5 and 3.6: a large lambda gives bias, and a small one variance.
# The data are ours, and only their inputs are used. The lambdas are the book's; sigma is our choice.
kind: kernel
data: sine-even.csv
range: [0, 1]
basis: {type: gaussian, n: 24, sigma: 0.05, normalized: false, constant: true}
predict: {truth: sin(2*pi*x), mean: 0, noise: 0.3}
ensemble: {ln_lambda: [2.6, -0.31, -2.4]}
samples: {count: 20}
figures: [ensemble, tradeoff]
