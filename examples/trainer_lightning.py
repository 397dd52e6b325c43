"""Lightning, with accumulation, clipping and a schedule that advances at every step.

Run:  python examples/trainer_lightning.py
"""

import lightning
import torch

import theorems

MICRO_BATCHES = 2


class Module(lightning.LightningModule):
    def __init__(self, job):
        super().__init__()
        self.model, self.rate = job.model, job.learning_rate

    def training_step(self, batch):
        return self.model(**batch)["loss"]

    def configure_optimizers(self):
        optimizer = torch.optim.AdamW(self.parameters(), lr=1.0, weight_decay=0.01)
        scheduler = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda k: self.rate(k + 1))
        return [optimizer], [{"scheduler": scheduler, "interval": "step"}]


def train(job):
    size = job.batch_size // MICRO_BATCHES
    trainer = lightning.Trainer(
        accelerator="cpu",
        max_epochs=job.epochs,
        accumulate_grad_batches=MICRO_BATCHES,
        gradient_clip_val=1.0,
        barebones=True,
    )
    trainer.fit(Module(job), torch.utils.data.DataLoader(job.dataset, size, shuffle=True))


recipe = theorems.Recipe(update={"kind": "adamw", "weight_decay": 0.01, "clip_norm": 1.0})

if __name__ == "__main__":
    print(theorems.gate_trainer(train, recipe=recipe))
