/* `freshberg completion`. */
#include "cli/completion.h"
#include "cli/terminal.h"

#define SHELLS "bash zsh fish"

/* Bash's own list of words is split at colons and equals signs, so the line is split anew. */
static const char bash_script[] =
    "# Completion of freshberg for bash.\n"
    "_freshberg() {\n"
    "    local line=${COMP_LINE:0:COMP_POINT} words word offer\n"
    "    IFS=$' \\t\\n' read -d '' -ra words <<<\"${line//$'\\\\\\n'/}\"\n"
    "    [[ $line != *[[:space:]] ]] || words+=('')\n"
    "    word=${words[-1]//[\\\"\\']/}\n"
    "    COMPREPLY=()\n"
    "    while IFS=$'\\t' read -r offer _; do\n"
    "        if [[ $offer == " COMPLETE_FILES " ]]; then\n"
    "            compopt -o default\n"
    "        else\n"
    "            COMPREPLY+=(\"${offer#\"${word%\"$2\"}\"}\")\n"
    "        fi\n"
    "    done < <(\"${1/#\\~\\//$HOME/}\" " COMPLETE_FLAG
    " \"${words[@]:1}\" </dev/null 2>/dev/null)\n"
    "    [[ ${COMPREPLY[0]-} != *. ]] || compopt -o nospace\n"
    "}\n"
    "complete -F _freshberg freshberg\n";

static const char zsh_script[] =
    "#compdef freshberg\n"
    "_freshberg() {\n"
    "    local offer\n"
    "    local -a ends continues\n"
    "    for offer in ${(f)\"$(${(Q)words[1]/#\\~\\//$HOME/} " COMPLETE_FLAG
    " \"${(@Q)words[2,CURRENT-1]}\" \\\n"
    "        \"$PREFIX\" </dev/null 2>/dev/null)\"}; do\n"
    "        case $offer in\n"
    "        " COMPLETE_FILES ") compset -P '--*='; _files; return ;;\n"
    "        *$'\\t'*) ends+=(\"${offer/$'\\t'/:}\") ;;\n"
    "        *.) continues+=(\"$offer\") ;;\n"
    "        *) ends+=(\"$offer\") ;;\n"
    "        esac\n"
    "    done\n"
    "    _describe freshberg ends -- continues -S ''\n"
    "}\n"
    "if [[ $zsh_eval_context[-1] == loadautofunc ]]; then\n"
    "    _freshberg \"$@\"\n"
    "else\n"
    "    compdef _freshberg freshberg\n"
    "fi\n";

static const char fish_script[] =
    "# Completion of freshberg for fish.\n"
    "function __freshberg_offers\n"
    "    set -l words (commandline --current-process --cut-at-cursor --tokenize)\n"
    "    set -l word (commandline --current-token --cut-at-cursor)\n"
    "    set -l program (string replace --regex '^~/' \"$HOME/\" -- $words[1])\n"
    "    set -l offers ($program " COMPLETE_FLAG " $words[2..] \"$word\" </dev/null 2>/dev/null)\n"
    "    if test \"$offers\" = " COMPLETE_FILES "\n"
    "        set -l parts (string match --regex -- '^(--[^=]*=|)(.*)' \"$word\")\n"
    "        string join \\n -- $parts[2](__fish_complete_path \"$parts[3]\")\n"
    "    else\n"
    "        string join \\n -- $offers\n"
    "    end\n"
    "end\n"
    "complete --command freshberg --no-files --arguments '(__freshberg_offers)'\n";

/* In the order of SHELLS. */
static const char *const scripts[] = {bash_script, zsh_script, fish_script};

typedef struct {
    const char *shell;
} CompletionOptions;

static const Setting settings[] = {
    {.name = "shell",
     .placeholder = "SHELL",
     .help = "bash, zsh or fish.",
     .choices = SHELLS,
     .is_required = true,
     .is_positional = true,
     .offset = offsetof(CompletionOptions, shell)},
    {0},
};

static Error *run(Arena *arena, const void *given)
{
    const CompletionOptions *options = given;
    size_t choice;
    TRY(settings_choose(arena, SHELLS, options->shell, &choice));
    Buffer page = {.arena = arena};
    buffer_add_text(&page, scripts[choice]);
    return terminal_show(&page);
}

const Command completion_command = {
    .name = "completion",
    .summary = "Print a shell's script for completion.",
    .details = "It completes commands, flags, and the names that the server shows you.\n"
               "An installation already has these scripts in place.",
    .examples = "source <(freshberg completion bash)\n"
                "source <(freshberg completion zsh)\n"
                "freshberg completion fish | source",
    .settings = settings,
    .options_size = sizeof(CompletionOptions),
    .run = run,
};
