"""Audit an implementation: does the running module compute what its weights describe? Needs torch."""

import torch

import exactattn as ea


class Attention(torch.nn.Module):
    def __init__(self, scale):
        super().__init__()
        self.query, self.key = torch.nn.Linear(16, 8), torch.nn.Linear(16, 8)
        self.value, self.scale = torch.nn.Linear(16, 1, bias=False), scale

    def forward(self, x):
        scores = self.query(x) @ self.key(x).transpose(1, 2) * self.scale
        return scores.softmax(-1) @ self.value(x)


def audit(module):
    K, Q = module.key.weight, module.query.weight
    claimed = ea.Head(K=K, Q=Q, u=K.T @ module.query.bias, v=module.value.weight[0], scale="1/sqrt(8)")
    running = ea.recover(module, dim=16, bias=True)
    comparison = ea.equiv(claimed, running.model, rtol=1e-9)
    print(f"{running.queries} queries, {comparison.verdict}. {comparison.cause or ''}")
    return comparison


torch.manual_seed(0)
assert audit(Attention(scale=8**-0.5).double())
assert "2.828 (√8) times larger" in audit(Attention(scale=1).double()).cause
