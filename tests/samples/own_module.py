"""The code of recommender-2-own-module.npz."""

import torch

import abm


class Biases(abm.Recommender):
    def fit(self, feedback, seed):
        if not hasattr(self, "network"):
            self.network = torch.nn.Sequential(torch.nn.Embedding(feedback.creator_count, 1), torch.nn.Tanh())
            self.optimizer = torch.optim.Adam(self.network.parameters(), lr=0.1)
        self.optimizer.zero_grad()
        (
            self.network(torch.tensor(feedback.creators))[:, 0] - torch.tensor(feedback.liked * 1.0)
        ).square().sum().backward()
        self.optimizer.step()

    def scores(self, users):
        return self.network[0].weight.T.expand(len(users), -1)
