# A curved ridge: Laplace gets ln Z exactly right and the shape badly wrong.
kind: laplace
log_density: -x^2/2 - (y - b*x^2)^2/(2*s^2)
constants: {b: 0.5, s: 0.5}
variables:
  x: {start: -2, range: [-3.2, 3.2]}
  y: {start: 3.5, range: [-2, 5]}
optimizer: {learning_rate: 0.05}
view: contour
figures: [approximation, comparison, convergence, animation]
