"""Plain SGD with Polyak averaging.  Run:  sgd-theorems gate examples/numpy_sgd.py:sgd"""


def sgd(run):
    theta, average = run.start, 0.0
    for i in range(1, run.steps + 1):
        samples = run.draw(run.batch_size(i))
        theta = theta - run.learning_rate(i) * run.gradient(theta, samples).mean(axis=0)
        average = average + (theta - average) / i
        yield theta, average


def sgd_with_a_late_scheduler(run):
    """A common fault: the scheduler is stepped after the rate is read."""
    theta = run.start
    for i in range(1, run.steps + 1):
        samples = run.draw(run.batch_size(i))
        theta = theta - run.learning_rate(max(i - 1, 1)) * run.gradient(theta, samples).mean(axis=0)
        yield theta
