#pragma once

#include "cli/settings.h"

typedef struct {
    const char *name;
    const char *summary;     /* One line. */
    const Setting *settings; /* Ends with a row that has no name. */
    const char *details;     /* A paragraph, in lines under 80 columns, or NULL. */
    const char *examples;    /* Command lines, or NULL. */
    /* Exit code 1 is kept for ERROR_STALE_TABLE, and any other failure gives 2. */
    bool is_gate;
    size_t options_size; /* Of the struct that the settings fill. */
    /* ERROR_BAD_REQUEST means that what was typed is wrong, and exits with 2; any other with 1. */
    Error *(*run)(Arena *arena, const void *options);
} Command;

extern const Command serve_command;
extern const Command status_command;
extern const Command check_command;
extern const Command events_command;
extern const Command history_command;
extern const Command report_command;
extern const Command policy_command;
extern const Command partitions_command;
extern const Command lineage_command;
extern const Command webhook_command;
extern const Command silence_command;
extern const Command maintenance_command;
extern const Command undrop_command;
extern const Command purges_command;
extern const Command completion_command;
extern const Command import_command;
extern const Command login_command;
extern const Command logout_command;
extern const Command client_command;
extern const Command grant_command;
extern const Command revoke_command;
extern const Command grants_command;
extern const Command audit_command;
extern const Command backup_command;
extern const Command restore_command;
extern const Command recover_command;

/* Runs the command that the arguments name, reports its error, and gives the exit code. */
int commands_run(Arena *arena, const TextList *typed);
