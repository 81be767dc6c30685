# PRML figure 6.1, as corrected: each basis above the kernel that it sums to.
# n, sigma and the slope were measured from the book's picture.
kind: kernel
style: book
basis:
  - {type: polynomial, n: 11, xprime: -0.5, limits: {basis: [-1, 1], kernel: [-0.4, 1]}}
  - {type: gaussian, n: 11, sigma: 0.2, normalized: false, xprime: 0, limits: {basis: [0, 1], kernel: [0, 2]}}
  - {type: sigmoid, n: 11, slope: 10, xprime: 0, limits: {basis: [0, 1], kernel: [0, 6]}}
figures: [overview]
