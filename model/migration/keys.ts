/** The taint and the annotation of a migration. Both are public and stored. */

/** Keeps pods off the nodes that a migration has yet to empty, while it empties others. */
export const MIGRATION_TAINT = { key: 'neap.sh/migrating', effect: 'NoSchedule' } as const;

/** On a node that Neap did not buy and has emptied: `cordoned` if the cordon is Neap's, or else `was-cordoned`. */
export const EMPTIED_ANNOTATION = 'neap.sh/emptied';
