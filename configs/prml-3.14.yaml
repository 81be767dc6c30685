# PRML figure 3.14: the evidence for a polynomial, by its degree. alpha is the book's.
# The data are ours: sin(2*pi*x) with noise of sd 0.2.
kind: kernel
data: sine.csv
range: [0, 1]
basis: {type: polynomial, constant: true}
predict: {mean: 0, alpha: 0.005, noise: 0.2}
samples: {count: 3}
vary: {key: basis.n, values: [1, 2, 3, 4, 5, 6, 7, 9]}
