/* Turns the operands into a list of files, in a fixed order. */
#include "cli/console.h"
#include "cli/job.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char *join(const char *folder, const char *name)
{
    size_t length = strlen(folder);
    const char *slash = length == 0 || folder[length - 1] == '/' ? "" : "/";
    char *path;
    return asprintf(&path, "%s%s%s", folder, slash, name) < 0 ? NULL : path;
}

/* Returns NULL if memory ran out. */
static input *add(job *work, const char *path, const char *name, const struct stat *status)
{
    /* The capacity is the next power of two. */
    if ((work->input_count & (work->input_count - 1)) == 0) {
        input *grown = realloc(work->inputs, (2 * work->input_count + 1) * sizeof *grown);
        if (!grown)
            return NULL;
        work->inputs = grown;
    }
    input *file = &work->inputs[work->input_count++];
    *file = (input){.path = strdup(path), .name = strdup(name), .status = *status};
    return file->path && file->name ? file : NULL;
}

static bool add_unusable(job *work, const char *path, task_state state, const char *why)
{
    input *file = add(work, path, "", &(struct stat){0});
    if (!file)
        return false;
    file->state = state;
    file->message = strdup(why);
    return file->message != NULL;
}

static bool same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* The folders that are being walked, innermost first. */
typedef struct ancestry {
    const struct stat *folder;
    const struct ancestry *parent;
} ancestry;

static bool walk(job *work, const char *path, const char *name, const ancestry *above);

/* False for a link back to a folder above, and for the job's own output folder. */
static bool is_new_ground(const job *work, const struct stat *folder, const ancestry *above)
{
    for (; above; above = above->parent)
        if (same_file(above->folder, folder))
            return false;
    struct stat output;
    return !work->settings.output || stat(work->settings.output, &output) != 0 ||
           !same_file(&output, folder);
}

static bool visit(job *work, const char *path, const char *name, const ancestry *above)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return add_unusable(work, path, TASK_FAILED, strerror(errno));
    if (S_ISDIR(status.st_mode))
        return !is_new_ground(work, &status, above) ||
               walk(work, path, name, &(ancestry){&status, above});
    if (!S_ISREG(status.st_mode))
        return add_unusable(work, path, TASK_IGNORED, "not a regular file");
    input *file = add(work, path, name, &status);
    if (file)
        file->in_folder = true;
    return file != NULL;
}

static int is_child(const struct dirent *entry)
{
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

static bool walk(job *work, const char *path, const char *name, const ancestry *above)
{
    struct dirent **entries;
    int count = scandir(path, &entries, is_child, alphasort);
    if (count < 0)
        return add_unusable(work, path, TASK_FAILED, strerror(errno));
    bool walked = true;
    for (int i = 0; i < count; i++) {
        char *child_path = join(path, entries[i]->d_name);
        char *child_name = join(name, entries[i]->d_name);
        walked = walked && child_path && child_name && visit(work, child_path, child_name, above);
        free(child_path);
        free(child_name);
        free(entries[i]);
    }
    free(entries);
    return walked;
}

/* Among several operands a folder keeps its own name, so that `scans/` followed by a star gives the
 * same tree as `scans`. */
static bool add_folder(job *work, const char *path, const struct stat *status, bool alone)
{
    size_t end = strlen(path);
    while (end > 0 && path[end - 1] == '/')
        end--;
    size_t start = end;
    while (start > 0 && path[start - 1] != '/')
        start--;
    char *name = strndup(path + start, end - start);
    if (!name)
        return false;
    bool nameless = alone || strcmp(name, ".") == 0 || strcmp(name, "..") == 0;
    bool walked = walk(work, path, nameless ? "" : name, &(ancestry){status, NULL});
    free(name);
    return walked;
}

static bool add_operand(job *work, const char *path, bool alone)
{
    struct stat status;
    bool standard_input = strcmp(path, "-") == 0;
    if ((standard_input ? fstat(STDIN_FILENO, &status) : stat(path, &status)) != 0)
        return add_unusable(work, path, TASK_FAILED, strerror(errno));
    if (S_ISDIR(status.st_mode) && !standard_input) {
        work->to_folder = true;
        return add_folder(work, path, &status, alone);
    }
    const char *slash = strrchr(path, '/');
    return add(work, path, standard_input ? "stdin" : slash ? slash + 1 : path, &status) != NULL;
}

static int settle_output_kind(job *work)
{
    const char *output = work->settings.output;
    if (!output)
        return EXIT_DONE;
    struct stat status;
    bool standard_output = strcmp(output, "-") == 0;
    bool exists = !standard_output && stat(output, &status) == 0;
    bool is_folder = exists && S_ISDIR(status.st_mode);
    if (work->to_folder && (standard_output || (exists && !is_folder))) {
        console_say("a folder or several inputs need a folder as the output, and %s is not one",
                    standard_output ? "standard output" : output);
        return EXIT_USAGE;
    }
    work->to_folder |= is_folder || output[strlen(output) - 1] == '/';
    return EXIT_DONE;
}

int job_find_inputs(job *work, char *const *operands, size_t count)
{
    size_t standard_inputs = 0;
    for (size_t i = 0; i < count; i++)
        standard_inputs += strcmp(operands[i], "-") == 0;
    if (standard_inputs > 1) {
        console_say("standard input can be read only once");
        return EXIT_USAGE;
    }
    work->to_folder = count > 1;
    for (size_t i = 0; i < count; i++)
        if (!add_operand(work, operands[i], count == 1))
            return out_of_memory();
    return settle_output_kind(work);
}
