-- Folders outside a table's own locations in which its snapshots name files, in canonical form.
-- A table that owns one of them is not purged.
CREATE TABLE borrowed_folders (
    relation_id bigint NOT NULL REFERENCES relations ON DELETE CASCADE,
    folder text COLLATE "C" NOT NULL,
    PRIMARY KEY (relation_id, folder)
);
CREATE INDEX borrowed_folders_by_folder ON borrowed_folders (folder);
