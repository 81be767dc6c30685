# PRML figure 3.11: the equivalent kernel is local even where the basis functions are not.
# The book gives no alpha or beta: those, and the constant function, are our choice.
kind: kernel
style: book
basis:
  - {type: polynomial, n: 11, constant: true, xprime: 0}
  - {type: sigmoid, n: 11, slope: 10, constant: true, xprime: 0}
equivalent: {alpha: 0.001, beta: 10, inputs: 200, heat_map: false}
figures: [equivalent]
