"""The functions that users may call."""

from prmlfig.formula.distributions import DISTRIBUTIONS

# A definition is a formula in the parameters; None marks a primitive.
FUNCTIONS: dict[str, tuple[str, str | None]] = {
    **dict.fromkeys(["exp", "log", "log1p", "abs", "sigmoid", "lgamma", "erf", "sum", "mean", "sd"], ("x", None)),
    **dict.fromkeys(["sin", "cos", "tan", "tanh", "asin", "atan"], ("x", None)),
    "max": ("a, b", None),
    "min": ("a, b", "-max(-a, -b)"),
    "acos": ("x", "pi/2 - asin(x)"),
    "sinh": ("x", "(exp(x) - exp(-x))/2"),
    "cosh": ("x", "(exp(x) + exp(-x))/2"),
    "sqrt": ("x", "x^0.5"),
    "lbeta": ("a, b", "lgamma(a) + lgamma(b) - lgamma(a + b)"),
    "logaddexp": ("a, b", "log(exp(a) + exp(b))"),
    "hypot": ("a, b", "(a^2 + b^2)^0.5"),
    "rbf": ("d, length", "exp(-0.5*(d/length)^2)"),
    "matern12": ("d, length", "exp(-abs(d)/length)"),
    "matern32": ("d, length", "(1 + abs(d)*(3^0.5/length))*exp(-abs(d)*(3^0.5/length))"),
    "matern52": ("d, length", "(1 + abs(d)*(5^0.5/length) + (abs(d)*(5^0.5/length))^2/3)*exp(-abs(d)*(5^0.5/length))"),
    "periodic": ("d, length, period", "exp(-2*(sin(d*(pi/period))/length)^2)"),
    "rational_quadratic": ("d, length, alpha", "exp(-alpha*log1p((d/length)^2/(2*alpha)))"),
    "normal_cdf": ("x, mu, sigma", "ndtr((x - mu)/(sigma + if_positive(sigma)))"),
    **{name: (density.parameters, density.definition) for name, density in DISTRIBUTIONS.items()},
}
