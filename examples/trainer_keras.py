"""Keras 3 on its torch backend, with AdamW, a cosine schedule and clipping.

Run:  python examples/trainer_keras.py
"""

import math
import os

os.environ["KERAS_BACKEND"] = "torch"

import keras
import torch

import theorems

STEPS = 40


class Wrapped(keras.Model):
    def __init__(self, model):
        super().__init__()
        self.model = keras.layers.TorchModuleWrapper(model)

    def call(self, batch):
        return self.model(**batch)["loss"]

    def compute_loss(self, x, y, y_pred, sample_weight=None, training=True):
        return y_pred


def fit(job, optimizer, micro_batches=1):
    rows = [(row, 0.0) for row in job.dataset]  # Keras wants a target, which the loss ignores
    loader = torch.utils.data.DataLoader(rows, job.batch_size // micro_batches, shuffle=True)
    model = Wrapped(job.model)
    model.compile(optimizer)
    model.fit(loader, epochs=job.epochs, shuffle=False, verbose=0)


def train(job):
    schedule = keras.optimizers.schedules.CosineDecay(0.01, decay_steps=job.steps)
    optimizer = keras.optimizers.AdamW(schedule, weight_decay=0.004, global_clipnorm=1.0)
    fit(job, optimizer)


recipe = theorems.Recipe(
    update={"kind": "keras-adam", "weight_decay": 0.004, "clip_norm": 1.0},
    learning_rate=lambda i: 0.01 * (1 + math.cos(math.pi * min(i - 1, STEPS) / STEPS)) / 2,
    steps=STEPS,
)

if __name__ == "__main__":
    print(theorems.gate_trainer(train, recipe=recipe, epochs=2))
