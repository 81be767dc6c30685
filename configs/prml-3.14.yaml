# PRML figure 3.14: the evidence for a polynomial jumps at degree 3, and then falls slowly. alpha is the book's.
# The data are ours: sin(2*pi*x) with noise of sd 0.3. For the fits too, add --set vary.figure=predictive.
kind: kernel
data:
  x: [0, 0.111, 0.222, 0.333, 0.444, 0.556, 0.667, 0.778, 0.889, 1]
  t: [0, 0.73, 0.9, 0.6, 0.21, -0.64, -0.85, -0.58, -0.79, -0.19]
range: [0, 1]
basis: {type: polynomial, constant: true}
predict: {mean: 0, alpha: 0.005, noise: 0.3}
samples: {count: 3}
vary: {key: basis.n, from: 0, to: 9, steps: 10, figure: none}
