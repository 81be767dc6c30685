# PRML figures 3.16 and 3.17: the evidence chooses alpha, and gamma counts the weights that the data determine.
# The data are ours: sin(2*pi*x) with noise of sd 0.3, so that beta is the book's 11.1.
kind: kernel
data: sine-even.csv
range: [0, 1]
basis: {type: gaussian, n: 9, sigma: 0.1, normalized: false, constant: true}
predict: {mean: 0, noise: 0.3}
figures: [alpha, weights]
