"""The stable law against its fastest peers, on one core, with the set-up for new (α, β) counted.

Usage: python benchmarks/stable_speed.py [PYTHON]

levy-stable installs beside this package. levy-stable-jax and pystable pin older libraries, so they
are timed by PYTHON, the interpreter of a venv that holds them. pystable needs GSL 2.6 on the
library path.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:1])

import numpy as np  # noqa: E402
from common import best_time, header, row  # noqa: E402

X = np.random.default_rng(0).standard_t(1.5, 10**5)
Q = np.random.default_rng(1).random(10**3)
PARAMETERS = [(1.1, -0.8), (1.3, 0.5), (1.5, 0.0), (1.7, 0.9), (1.9, -0.3)]


def mean_time(operation, salt=0):
    """Over the parameters, each nudged at every call so that no table is reused."""
    operation(1.45, 0.1)
    nudge = 1e-6 * salt
    return np.mean(
        [
            best_time(lambda k, a=a, b=b: operation(a + nudge + k * 1e-7, b), 5)
            for a, b in PARAMETERS
        ]
    )


def isolated_peers():
    import jax
    import levy_stable_jax
    import pystable

    jitted, x = jax.jit(levy_stable_jax.pdf), jax.numpy.asarray(X)
    library = str(Path(pystable.__file__).parent / "_extensions/libstable.so")

    def ppf(alpha, beta):
        return pystable.q(
            pystable.create(alpha, beta, 1, 0, 1, library), Q.tolist(), Q.size, library
        )

    pdf = mean_time(lambda alpha, beta: jitted(x, alpha, beta).block_until_ready())
    print(json.dumps({"pdf": pdf, "ppf": mean_time(ppf)}))


def compare():
    import levy
    from scipy import stats

    from theorems import Stable, fit_stable

    apart = {"pdf": np.nan, "ppf": np.nan}
    if len(sys.argv) > 1:
        output = subprocess.check_output([sys.argv[1], __file__, "--isolated"], text=True)
        apart = json.loads(output.splitlines()[-1])

    def levy_cdf(x):
        return mean_time(lambda a, b: levy.cdf(x, alpha=a, beta=b, par="1"))

    levy_rvs = mean_time(lambda a, b: levy.rvs(alpha=a, beta=b, par="1", size=10**6))
    cases = [
        ("cdf, 10^5", lambda law: law.cdf(X), "levy-stable", levy_cdf(X)),
        ("cdf, 10^3", lambda law: law.cdf(X[:1000]), "levy-stable", levy_cdf(X[:1000])),
        ("pdf, 10^5", lambda law: law.pdf(X), "levy-stable-jax", apart["pdf"]),
        ("ppf, 10^3", lambda law: law.ppf(Q), "pystable", apart["ppf"]),
        ("rvs, 10^6", lambda law: law.rvs(10**6), "levy-stable", levy_rvs),
    ]
    header("operation", "ours, ms", "peer", "its ms", "gain")
    for salt, (name, operation, peer, theirs) in enumerate(cases, start=1):
        ours = mean_time(lambda a, b, operation=operation: operation(Stable(a, b)), salt)
        row(name, 1e3 * ours, peer, 1e3 * theirs, theirs / ours)

    truths = PARAMETERS * 8
    samples = [
        stats.levy_stable.rvs(a, b, size=10**4, random_state=k) for k, (a, b) in enumerate(truths)
    ]
    fits = {
        "ours": lambda x: fit_stable(x).law.alpha,
        "levy-stable": lambda x: levy.fit(x).params.alpha,
    }
    header("fit, n = 10^4", "ms", "RMSE of α")
    for name, fit in fits.items():
        found = []
        fit(X[:100])
        seconds = best_time(lambda _, fit=fit, found=found: found.extend(map(fit, samples)), 1)
        errors = np.array(found) - [alpha for alpha, _ in truths]
        row(name, 1e3 * seconds / len(samples), np.sqrt(np.mean(errors**2)))


if __name__ == "__main__":
    isolated_peers() if "--isolated" in sys.argv else compare()
