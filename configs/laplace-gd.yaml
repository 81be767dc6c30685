# Gradient descent on the same f: 160 steps, and no Gaussian until the fourth.
kind: laplace
density: 1/4*sin(x0) - 1/5*cos(x1) + 1/2
variables:
  x0: {start: -1, range: [-3, 4]}
  x1: {start: -0.5, range: [-6, 1]}
optimizer: {method: gd, learning_rate: 0.5}
grid: 70
figures: [search, animation, convergence]
