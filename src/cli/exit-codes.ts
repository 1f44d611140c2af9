export const EXIT = { done: 0, failed: 1, invalid: 2, pending: 3, refused: 4, parked: 5, interrupted: 130 } as const;
