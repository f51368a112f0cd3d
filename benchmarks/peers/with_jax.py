"""JAX on the CPU: one compiled scan over generations, vectorised over runs."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from workload import Floats, Workload

RUNS_PER_CALL = 4


def evolve(work: Workload, seed: int) -> Floats:
    keys = jax.random.split(jax.random.key(seed), RUNS_PER_CALL)
    return np.asarray(_ensemble(work, keys), float).mean(0)


@partial(jax.jit, static_argnums=0)
def _ensemble(work: Workload, keys: jax.Array) -> jax.Array:
    shape = (work.population, work.length)

    def evaluate(genomes):
        fitness = 2.0 * genomes.sum(1) - work.length
        return fitness, jnp.array([fitness.mean(), fitness.var()])

    def coins(key):
        # Random bits are most of the cost, so none is wasted on a fair coin.
        octets = jax.random.bits(key, (work.population, -(-work.length // 8)), jnp.uint8)
        return jnp.unpackbits(octets, axis=1, count=work.length).astype(bool)

    def step(genomes, key):
        select, cross, mutate = jax.random.split(key, 3)
        fitness, record = evaluate(genomes)
        chances = jax.nn.softmax(work.strength * fitness / jnp.maximum(fitness.std(), 1e-6))
        picks = jax.random.choice(select, work.population, (2, work.population), p=chances)
        children = jnp.where(coins(cross), genomes[picks[0]], genomes[picks[1]])
        return children ^ jax.random.bernoulli(mutate, work.mutation, shape), record

    def run(key):
        keys = jax.random.split(key, work.generations + 1)
        genomes, history = jax.lax.scan(step, coins(keys[0]), keys[1:])
        return jnp.vstack([history, evaluate(genomes)[1]])

    return jax.vmap(run)(keys)
