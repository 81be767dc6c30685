# PRML figure 6.10: the evidence finds which of three inputs matters.
# The data are ours: t is sin(2*pi*x1) with noise, x2 is x1 with noise added, and x3 is noise alone.
kind: kernel
data: three-inputs.csv
kernel: a^2*rbf(x1 - x1', l1)*rbf(x2 - x2', l2)*rbf(x3 - x3', l3)
predict: {mean: 0}
figures: [relevance, predictive]
