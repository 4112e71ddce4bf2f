"""The book's boxes in plain Python, sharing no code with tdlab, run on recorded episodes.

An episode has S[0..T], A[0..T], R[1..T] and b[0..T]. If it was cut, S[T] is live and A[T] is the
action that would have followed. Each function changes its table in place. `pi(Q, s)` gives the
target policy's probabilities.
"""

from typing import NamedTuple

import numpy as np


class Episode(NamedTuple):
    S: list
    A: list
    R: list
    b: list
    ended: bool

    @property
    def T(self):
        return len(self.S) - 1

    def live(self, t):
        return t < self.T or not self.ended


def greedy(Q, s):
    best = Q[s] == Q[s].max()
    return best / best.sum()


def epsilon_greedy(epsilon):
    return lambda Q, s: epsilon / Q.shape[1] + (1 - epsilon) * greedy(Q, s)


def fixed(table):
    return lambda Q, s: table[s]


def discounted(e, first, last, gamma):
    return sum(gamma ** (i - first - 1) * e.R[i] for i in range(first + 1, last + 1))


def ratio(e, pi, Q, first, last):
    if pi is None:
        return 1.0
    return np.prod([pi(Q, e.S[i])[e.A[i]] / e.b[i] for i in range(first, last + 1)])


def n_step_td(V, e, alpha, gamma, n, pi=None):
    for tau in range(e.T):
        h = min(tau + n, e.T)
        G = discounted(e, tau, h, gamma) + e.live(h) * gamma ** (h - tau) * V[e.S[h]]
        V[e.S[tau]] += alpha * ratio(e, pi, V, tau, h - 1) * (G - V[e.S[tau]])


def n_step_sarsa(Q, e, alpha, gamma, n, pi=None):
    for tau in range(e.T):
        h, pair = min(tau + n, e.T), (e.S[tau], e.A[tau])
        G = discounted(e, tau, h, gamma) + e.live(h) * gamma ** (h - tau) * Q[e.S[h], e.A[h]]
        rho = ratio(e, pi, Q, tau + 1, h if e.live(h) else h - 1)
        Q[pair] += alpha * rho * (G - Q[pair])


def n_step_expected_sarsa(Q, e, alpha, gamma, n, pi, off_policy):
    for tau in range(e.T):
        h, pair = min(tau + n, e.T), (e.S[tau], e.A[tau])
        tail = e.live(h) * gamma ** (h - tau) * (pi(Q, e.S[h]) @ Q[e.S[h]])
        rho = ratio(e, pi if off_policy else None, Q, tau + 1, h - 1)
        Q[pair] += alpha * rho * (discounted(e, tau, h, gamma) + tail - Q[pair])


def q_learning(Q, e, alpha, gamma):
    for t in range(e.T):
        target = e.R[t + 1] + e.live(t + 1) * gamma * Q[e.S[t + 1]].max()
        Q[e.S[t], e.A[t]] += alpha * (target - Q[e.S[t], e.A[t]])


def tree_backup(Q, e, alpha, gamma, n, pi):
    for tau in range(e.T):
        h = min(tau + n, e.T)
        G = e.R[h] + e.live(h) * gamma * (pi(Q, e.S[h]) @ Q[e.S[h]])
        for k in range(h - 1, tau, -1):
            p = pi(Q, e.S[k])
            others = sum(p[a] * Q[e.S[k], a] for a in range(len(p)) if a != e.A[k])
            G = e.R[k] + gamma * others + gamma * p[e.A[k]] * G
        Q[e.S[tau], e.A[tau]] += alpha * (G - Q[e.S[tau], e.A[tau]])


def q_sigma(Q, e, alpha, gamma, n, sigma, pi):
    for tau in range(e.T):
        h = min(tau + n, e.T)
        G = Q[e.S[h], e.A[h]]
        for k in range(h, tau, -1):
            if not e.live(k):
                G = e.R[k]
                continue
            p = pi(Q, e.S[k])
            weight = sigma * p[e.A[k]] / e.b[k] + (1 - sigma) * p[e.A[k]]
            G = e.R[k] + gamma * weight * (G - Q[e.S[k], e.A[k]]) + gamma * (p @ Q[e.S[k]])
        Q[e.S[tau], e.A[tau]] += alpha * (G - Q[e.S[tau], e.A[tau]])


def control_variates(Q, e, alpha, gamma, n, pi):
    """Equation 7.14."""

    def G(t, h):
        if not e.live(t + 1):
            return e.R[t + 1]
        s, a = e.S[t + 1], e.A[t + 1]
        later = Q[s, a] if t + 1 == h else G(t + 1, h)
        rho = pi(Q, s)[a] / e.b[t + 1]
        return e.R[t + 1] + gamma * rho * (later - Q[s, a]) + gamma * (pi(Q, s) @ Q[s])

    for tau in range(e.T):
        Q[e.S[tau], e.A[tau]] += alpha * (G(tau, min(tau + n, e.T)) - Q[e.S[tau], e.A[tau]])


def keys(table, e):
    return e.S if table.ndim == 1 else list(zip(e.S, e.A, strict=True))


def monte_carlo(table, e, alpha, gamma, first_visit, counts=None):
    """With `counts`, by sample averages."""
    x = keys(table, e)
    for t in range(e.T):
        if first_visit and x[t] in x[:t]:
            continue
        G = discounted(e, t, e.T, gamma) + e.live(e.T) * gamma ** (e.T - t) * table[x[e.T]]
        if counts is not None:
            counts[x[t]] += 1
        table[x[t]] += (alpha if counts is None else 1 / counts[x[t]]) * (G - table[x[t]])


def off_policy_monte_carlo(table, e, gamma, pi, weighted, C):
    """Section 5.6, every-visit."""
    x, W, last = keys(table, e), 1.0, e.S[e.T]
    G = e.live(e.T) * (table[last] if table.ndim == 1 else pi(table, last) @ table[last])
    for t in reversed(range(e.T)):
        G = gamma * G + e.R[t + 1]
        if table.ndim == 1:
            W *= ratio(e, pi, table, t, t)
        C[x[t]] += W if weighted else 1
        if not weighted:
            table[x[t]] += (W * G - table[x[t]]) / C[x[t]]
        elif W > 0:
            table[x[t]] += W / C[x[t]] * (G - table[x[t]])
        if table.ndim == 2:
            W *= ratio(e, pi, table, t, t)


def traces(w, e, alpha, gamma, lam, kind, bootstrap=None, kept=lambda w, t: 1.0):
    """TD(λ) or Sarsa(λ); with `bootstrap` and `kept`, their off-policy relatives."""
    x, z, old = keys(w, e), np.zeros_like(w), 0.0
    for t in range(e.T):
        here, there = w[x[t]], e.live(t + 1) * (bootstrap(w, t + 1) if bootstrap else w[x[t + 1]])
        delta, decay = e.R[t + 1] + gamma * there - here, gamma * lam * kept(w, t + 1)
        z[x[t]] = {"accumulating": z[x[t]] + 1, "replacing": 1}.get(kind, (1 - alpha) * z[x[t]] + 1)
        if kind == "true-online":
            w += alpha * (delta + here - old) * z
            w[x[t]] -= alpha * (here - old)
        else:
            w += alpha * delta * z
        z, old = decay * z, there


def watkins(Q, e, alpha, gamma, lam, kind):
    def best(Q, t):
        return Q[e.S[t]].max()

    traces(Q, e, alpha, gamma, lam, kind, best, lambda Q, t: Q[e.S[t], e.A[t]] == best(Q, t))


def off_policy_traces(Q, e, alpha, gamma, lam, pi, retrace):
    def kept(Q, t):
        p = pi(Q, e.S[t])[e.A[t]]
        return min(1, p / e.b[t]) if retrace else p

    traces(Q, e, alpha, gamma, lam, "accumulating", lambda Q, t: pi(Q, e.S[t]) @ Q[e.S[t]], kept)


def online_lambda_return(w, e, alpha, gamma, lam):
    """Section 12.4: at each horizon, redo the episode's updates from its first weights."""
    x, first, bootstraps = keys(w, e), w.copy(), [None]
    for h in range(1, e.T + 1):
        bootstraps.append(e.live(h) * w[x[h]])
        w[...] = first
        for t in range(h):
            G = [
                discounted(e, t, k, gamma) + gamma ** (k - t) * bootstraps[k]
                for k in range(t + 1, h + 1)
            ]
            mixed = (1 - lam) * sum(lam**i * g for i, g in enumerate(G[:-1])) + lam ** (
                h - t - 1
            ) * G[-1]
            w[x[t]] += alpha * (mixed - w[x[t]])


def lambda_return(V, e, t, gamma, lam):
    """Equation 12.3, from the n-step returns."""
    G = [
        discounted(e, t, h, gamma) + e.live(h) * gamma ** (h - t) * V[e.S[h]]
        for h in range(t + 1, e.T + 1)
    ]
    return (1 - lam) * sum(lam**i * g for i, g in enumerate(G[:-1])) + lam ** (len(G) - 1) * G[-1]


def offline_lambda_return(V, e, alpha, gamma, lam, updates):
    first = V.copy()
    for t in range(e.T):
        G = lambda_return(V if updates == "recomputed" else first, e, t, gamma, lam)
        V[e.S[t]] += alpha * (G - (first if updates == "summed" else V)[e.S[t]])


def offline_traces(V, e, alpha, gamma, lam):
    """TD(λ) as in Sutton (1988): the increments wait for the end of the episode."""
    z, increments = np.zeros_like(V), np.zeros_like(V)
    for t in range(e.T):
        z *= gamma * lam
        z[e.S[t]] += 1
        increments += alpha * (e.R[t + 1] + e.live(t + 1) * gamma * V[e.S[t + 1]] - V[e.S[t]]) * z
    V += increments


def linear_steps(e, X, target):
    """x, x', R and ρ of each step, for the features X[state] and the policy target[state]."""
    for t in range(e.T):
        rho = 1.0 if target is None else target[e.S[t], e.A[t]] / e.b[t]
        yield X[e.S[t]], e.live(t + 1) * X[e.S[t + 1]], e.R[t + 1], rho


def gradient_td(w, v, steps, alpha, beta, gamma, form):
    """Section 11.7."""
    for x, x2, R, rho in steps:
        delta = R + gamma * w @ x2 - w @ x
        if form == "tdc":
            w += alpha * rho * (delta * x - gamma * x2 * (x @ v))
        else:
            w += alpha * rho * (x - gamma * x2) * (x @ v)
        v += beta * rho * (delta - v @ x) * x


def gradient_td_lambda(w, v, steps, alpha, beta, gamma, form, lam):
    """Equation 12.30."""
    z = np.zeros_like(w)
    for x, x2, R, rho in steps:
        delta = R + gamma * w @ x2 - w @ x
        z = rho * (gamma * lam * z + x)
        main = delta * z if form == "tdc" else (v @ x) * x
        w += alpha * main - alpha * gamma * (1 - lam) * (z @ v) * x2
        v += beta * delta * z - beta * (v @ x) * x


def emphatic_td(w, steps, alpha, gamma, lam):
    z, F, rho_before = np.zeros_like(w), 0.0, 0.0
    for x, x2, R, rho in steps:
        F = rho_before * gamma * F + 1
        z = rho * (gamma * lam * z + (lam + (1 - lam) * F) * x)
        w += alpha * (R + gamma * w @ x2 - w @ x) * z
        rho_before = rho


def lstd(A, b, steps, gamma, lam):
    """Equation 9.20, with traces and ratios."""
    z = np.zeros_like(b)
    for x, x2, R, rho in steps:
        z = rho * (gamma * lam * z + x)
        A += np.outer(z, x - gamma * x2)
        b += R * z


def softmax(h):
    return np.exp(h) / np.exp(h).sum()


def actor_critic(w, theta, e, X, alpha, actor_alpha, gamma, lam, average=None, beta=0.0):
    """Section 13.5, for theta[feature, action]; or 13.6, given the average reward. Returns that."""
    z, z_theta, discount = np.zeros_like(w), np.zeros_like(theta), 1.0
    for t, (x, x2, R, _) in enumerate(linear_steps(e, X, None)):
        delta = R - (average or 0) + gamma * w @ x2 - w @ x
        if average is not None:
            average += beta * delta
        gradient = np.outer(x, np.eye(theta.shape[1])[e.A[t]] - softmax(x @ theta))
        z, z_theta = gamma * lam * z + x, gamma * lam * z_theta + discount * gradient
        w += alpha * delta * z
        theta += actor_alpha * delta * z_theta
        discount *= gamma
    return average
