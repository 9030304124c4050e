"""The library calls whose compiled results have been compared with Python's. Any other call runs as Python.

Ufuncs, operators and the methods of strings are allowed as classes. `calls` has the conditions on these calls.
"""

BUILTINS = """
abs bool chr dict divmod enumerate float int len list max min ord print range reversed round slice sorted str sum tuple
zip append clear copy count extend get index insert items keys pop remove reverse setdefault sort values
"""
MATH = """
acos acosh asin asinh atan atan2 atanh ceil copysign cos cosh degrees erf erfc exp exp2 expm1 fabs floor frexp gamma gcd
hypot isfinite isinf isnan lgamma log log10 log1p log2 pow radians sin sinh sqrt tan tanh trunc
"""
NUMPY = """
all allclose amax amin any append arange argmax argmin argsort argwhere around array array_equal asarray
ascontiguousarray astype average bincount broadcast_to clip column_stack concatenate convolve copy corrcoef
count_nonzero cov cumprod cumsum diag diff digitize dot empty empty_like expand_dims extract eye fill
fill_diagonal finfo flatnonzero flatten flip full full_like hstack identity iinfo interp isclose isin item kron linspace
mean median nan_to_num nanmax nanmean nanmedian nanmin nanstd nansum nanvar ndenumerate ndindex nonzero ones ones_like
outer percentile prod ptp quantile ravel repeat reshape roll searchsorted select shape size stack std swapaxes take
trace transpose tril triu unique var vstack where zeros zeros_like
cholesky det eigh inv matrix_power norm pinv qr slogdet solve svd
"""
VERIFIED_CALLS = frozenset(f"{BUILTINS} {MATH} {NUMPY}".split())

# The methods of a NumPy Generator, with the names of their distributions' parameters. Numba validates none of those.
GENERATOR_METHODS = {
    "beta": ("a", "b"),
    "binomial": ("n", "p"),
    "chisquare": ("df",),
    "exponential": ("scale",),
    "gamma": ("shape", "scale"),
    "integers": ("low", "high"),
    "laplace": ("loc", "scale"),
    "logistic": ("loc", "scale"),
    "lognormal": ("mean", "sigma"),
    "normal": ("loc", "scale"),
    "permutation": (),
    "poisson": ("lam",),
    "random": (),
    "shuffle": (),
    "standard_exponential": (),
    "standard_gamma": ("shape",),
    "standard_normal": (),
    "standard_t": ("df",),
    "uniform": ("low", "high"),
}
PARAMETER_RANGES = {
    **dict.fromkeys(("a", "b"), (0.05, 1e15)),  # below that, NumPy and Numba underflow differently
    **dict.fromkeys(("df", "shape"), (1e-300, 1e15)),
    **dict.fromkeys(("lam", "n", "scale", "sigma"), (0.0, 1e15)),
    "p": (0.0, 1.0),
}
