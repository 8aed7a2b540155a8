"""
Ship a model, and keep it true
==============================

A model is trained on one file, saved, and applied to the next month's file with a reason for each alert. When more
payments become risky, :meth:`~cirus.HardnessEnsembleClassifier.recalibrate` brings the alerts back within their budget.
"""

# %%
# Two files of payments. In April, people spend more.
import subprocess
import sys
import tempfile
from pathlib import Path

import cirus
import numpy as np
import pandas as pd

random, scratch = np.random.default_rng(0), tempfile.TemporaryDirectory()
folder = Path(scratch.name)
for month, usual_amount in (("march", 3.5), ("april", 4.0)):
    payments = pd.DataFrame(
        {
            "payment_id": [f"{month}-{number}" for number in range(6000)],
            "amount": random.lognormal(usual_amount, 1, 6000).round(2),
            "shop": random.choice(["food", "fuel", "travel", "electronics"], 6000, p=[0.5, 0.3, 0.1, 0.1]),
            "device": random.choice(["phone", "laptop", None], 6000, p=[0.6, 0.3, 0.1]),
            "account_age": random.integers(0, 120, 6000),
        }
    )
    risk = 1.5 * np.log(payments["amount"]) + 2.5 * (payments["shop"] == "electronics")
    risk += 2.5 * payments["device"].isna() - payments["account_age"] / 60
    payments["fraud"] = (risk + random.logistic(size=6000) > 10.5).astype(int)
    payments.to_csv(folder / f"{month}.csv", index=False)


def run(command):
    done = subprocess.run(
        [sys.executable, "-m", "cirus", *command.split()], cwd=folder, capture_output=True, check=True
    )
    print(done.stdout.decode())


# %%
# Train on March, for a team that can check 3% of the payments.
run("train march.csv --target fraud --flagged 0.03 -o fraud.cirus")

# %%
# Score April. Every row comes back, with its probability and its two leading reasons.
run("predict fraud.cirus april.csv -o scored.csv --reasons 2")
scored = pd.read_csv(folder / "scored.csv")
print(scored.nlargest(4, "probability").drop(columns=["payment_id", "account_age", "fraud"]).round(2).to_string())
print(f"{scored['prediction'].mean():.1%} of April's payments are flagged")

# %%
# Why was one of them flagged?
model, april = cirus.load_model(folder / "fraud.cirus"), pd.read_csv(folder / "april.csv")
model.explain(april.loc[scored["probability"].idxmax()]).plot().savefig("reasons.png")

# %%
# The alerts are past their budget. The first half of April sets a new threshold, which holds for the second half.
model.recalibrate(april[:3000], april["fraud"][:3000]).save(folder / "fraud.cirus")
print(f"{model.predict(april[3000:]).mean():.1%} of the second half are flagged")
scratch.cleanup()
