# PRML figure 6.11: a draw from a Gaussian process, and the probability that the sigmoid makes of it.
# The book gives no parameters: the kernel and the seed are our choice.
kind: kernel
style: book
kernel: 25*rbf(x - x', 0.25)
samples: {count: 1, seed: 1}
figures: [link]
