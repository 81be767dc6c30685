# PRML figure 4.14: a skewed density, whose mode says little about where its mass is.
# The book's picture shows a narrower q (A of about 3.66) than its formula gives (A = 2.54); this follows the formula.
kind: laplace
density: exp(-z^2/2) * sigmoid(20*z + 4)
variables:
  z: {start: -0.4, range: [-2, 4]}
figures: [comparison, animation]
limits: {density: [0, 0.8], energy: [0, 40]}
