-- A server that keeps losing the swap claims the row for a moment, and no other server swaps it
-- meanwhile. This is for fairness alone: the revision is what keeps commits apart.
ALTER TABLE relations ADD claimed_by uuid, ADD claimed_until_ms bigint NOT NULL DEFAULT 0;
