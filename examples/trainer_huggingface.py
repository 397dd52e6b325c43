"""Hugging Face's Trainer with its defaults: AdamW, clipping at 1, and a rate that falls linearly.

Run:  python examples/trainer_huggingface.py
"""

import tempfile

from transformers import Trainer, TrainingArguments

import theorems

STEPS, MICRO_BATCHES = 40, 2


def train(job):
    with tempfile.TemporaryDirectory() as folder:
        arguments = TrainingArguments(
            output_dir=folder,
            per_device_train_batch_size=job.batch_size // MICRO_BATCHES,
            gradient_accumulation_steps=MICRO_BATCHES,
            num_train_epochs=job.epochs,
            use_cpu=True,
            save_strategy="no",
            report_to="none",
            disable_tqdm=True,
        )
        Trainer(model=job.model, args=arguments, train_dataset=job.dataset).train()


recipe = theorems.Recipe(
    update={"kind": "adamw", "clip_norm": 1.0},
    learning_rate=lambda i: 5e-5 * (1 - (i - 1) / STEPS),
    steps=STEPS,
)

if __name__ == "__main__":
    print(theorems.gate_trainer(train, recipe=recipe, epochs=2, uneven_rows=True))
