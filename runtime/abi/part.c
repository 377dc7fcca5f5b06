// Spells parts as the lines of records and of bundles' manifests.
#include "runtime/abi/part.h"

#include <stdio.h>
#include <string.h>

int ndt_loop_kind_named(const char *name) {
    int kind = NDT_LOOP_KIND_COUNT - 1;
    while (kind >= 0 && strcmp(name, ndt_loop_kind_name(kind)) != 0) kind--;
    return kind;
}

ndt_line ndt_show_instance(const ndt_op_info *op, int instance) {
    const uint8_t *row = ndt_op_instance(op, instance);
    ndt_line line = {""};
    char *end = line.text;
    for (int k = 0; k < op->input_count + op->option_count; k++) {
        const char *word = row[k] ? "True" : "False";
        if (k < op->input_count) word = ndt_dtypes[row[k]].name;
        end += sprintf(end, "%s%s", k ? "," : "", word);
    }
    return line;
}

ndt_line ndt_show_part(const char *module, const ndt_op_info *op, const ndt_part *part) {
    ndt_line line;
    char *end = line.text + sprintf(line.text, "%.200s %.300s", module, part->name);
    if (!op) return line;
    end += sprintf(end, " %s", ndt_loop_kind_name(part->kind));
    if (part->kind >= NDT_FIRST_VARIANT) end += sprintf(end, ":%d", part->kind / NDT_FIRST_VARIANT);
    end += sprintf(end, " %.200s", ndt_show_instance(op, part->instance).text);
    for (int k = 0; k < part->operand_count; k++)
        end += sprintf(end, "%c%s", k ? ',' : ' ', ndt_dtypes[part->dtypes[k]].name);
    return line;
}

bool ndt_is_record(const char *text) {
    while (*(text += strspn(text, " \t\n")) == '#') text += strcspn(text, "\n");
    size_t length = strlen(NDT_RECORD_HEADING);
    return !strncmp(text, NDT_RECORD_HEADING, length) && strchr(" \t\n", text[length]);
}
