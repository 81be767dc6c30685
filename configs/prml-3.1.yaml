# PRML figure 3.1: polynomial, Gaussian and sigmoid basis functions.
# n, sigma and the slope were measured from the book's picture.
kind: kernel
style: book
basis:
  - {type: polynomial, n: 11, limits: {basis: [-1, 1]}}
  - {type: gaussian, n: 11, sigma: 0.2, normalized: false, limits: {basis: [0, 1]}}
  - {type: sigmoid, n: 11, slope: 10, limits: {basis: [0, 1]}}
figures: [basis]
