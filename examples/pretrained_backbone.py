"""Fine-tune a pretrained ResNet-50 on a folder of images, with one subfolder a class.

Needs `pip install transformers`. Run: python examples/pretrained_backbone.py FOLDER
"""

import sys

from sklearn.model_selection import train_test_split
from torch import nn
from transformers import ResNetModel

from imbalance_sk import CNNClassifier, class_report
from imbalance_sk.datasets import load_image_folder


class PretrainedResNet(nn.Module):
    def __init__(self, in_channels, n_classes):
        super().__init__()
        self.backbone = ResNetModel.from_pretrained("microsoft/resnet-50")
        self.head = nn.Linear(self.backbone.config.hidden_sizes[-1], n_classes)

    def forward(self, images):
        # The images arrive standardised. Grey ones are repeated over the three channels.
        features = self.backbone(images.expand(-1, 3, -1, -1)).pooler_output
        return self.head(features.flatten(1))


if __name__ == "__main__":
    X, y = load_image_folder(sys.argv[1], size=64)
    X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)
    cnn = CNNClassifier(
        module=PretrainedResNet,
        loss="balanced_softmax",
        augment="flip_shift",
        lr=0.001,
        batch_size=32,
        max_epochs=3,
        random_state=0,
        verbose=1,
    ).fit(X_train, y_train)
    print(class_report(y_test, cnn.predict(X_test)).round(2))
