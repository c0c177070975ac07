/** Random choices that one seed decides. */
export class Chance {
  #state = 0;

  /** Any difference in the seeds gives other choices. */
  constructor(...seeds: number[]) {
    for (const seed of seeds) this.#state = (this.fraction() * 2 ** 32 + seed) | 0;
  }

  fraction(): number {
    this.#state = (this.#state + 0x9e3779b9) | 0;
    const mix = (bits: number, factor: number) => Math.imul(bits ^ (bits >>> 16), factor);
    const mixed = mix(mix(this.#state, 0x85ebca6b), 0xc2b2ae35);
    return ((mixed ^ (mixed >>> 16)) >>> 0) / 2 ** 32;
  }

  happens(probability: number): boolean {
    return this.fraction() < probability;
  }

  between(least: number, most: number): number {
    return least + Math.floor(this.fraction() * (most - least + 1));
  }

  /** Undefined for an empty list. */
  pick<T>(options: readonly T[]): T {
    return options[this.between(0, options.length - 1)];
  }

  /** Picks a key as often as its number says. */
  weighted(weights: Record<string, number>): string {
    const entries = Object.entries(weights);
    let left = this.fraction() * entries.reduce((sum, [, weight]) => sum + weight, 0);
    for (const [key, weight] of entries) {
      left -= weight;
      if (left < 0) return key;
    }
    throw new Error('There is nothing to pick.');
  }
}
