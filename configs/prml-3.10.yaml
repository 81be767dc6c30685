# PRML figure 3.10: the equivalent kernel of the Gaussian basis is local, wherever x' is.
# The book gives no alpha, beta or positions for the slices: those are our choice.
kind: kernel
style: book
basis: {type: gaussian, n: 11, sigma: 0.2, normalized: false, xprime: [-0.6, 0, 0.6]}
equivalent: {alpha: 1, beta: 10, inputs: 200}
figures: [equivalent]
