"""Trains LightGBM on MNIST, and writes model.txt and the test images as test.csv.gz."""

import lightgbm
import pandas as pd
from sklearn.datasets import fetch_openml

TRAINING_IMAGES = 60_000


def main() -> None:
    mnist = fetch_openml("mnist_784", version=1, as_frame=True)
    pixels: pd.DataFrame = mnist.data.astype("uint8")
    labels: pd.Series = mnist.target.astype(int)
    training = lightgbm.Dataset(pixels[:TRAINING_IMAGES], labels[:TRAINING_IMAGES])
    lightgbm.train({"objective": "multiclass", "num_class": 10}, training, num_boost_round=100).save_model("model.txt")
    pixels.assign(label=labels)[TRAINING_IMAGES:].to_csv("test.csv.gz", index_label="id")


if __name__ == "__main__":
    main()
