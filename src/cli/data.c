#include "data.h"

#include "depfile.h"
#include "npy.h"
#include "npz.h"

#include <stdlib.h>
#include <string.h>

static int compare_places(const void *left_item, const void *right_item) {
    const ingot_port **left = *(const ingot_port **const *)left_item, **right = *(const ingot_port **const *)right_item;
    int order = strcmp(ingot_port_name(*left), ingot_port_name(*right));
    return order ? order : (left > right) - (left < right);
}

Ports ports_create(const char *role, const ingot_port **items, size_t count) {
    Ports ports = {role, items, count, allocate(count, sizeof *ports.by_name)};
    for (size_t i = 0; i < count; i++) ports.by_name[i] = &items[i];
    qsort(ports.by_name, count, sizeof *ports.by_name, compare_places);
    return ports;
}

#define DEFINE_PORT_LIST(owner, role)                                                                                  \
    Ports owner##_##role##s(const ingot_##owner *owner) {                                                              \
        size_t count = ingot_##owner##_##role##_count(owner);                                                          \
        const ingot_port **items = allocate(count, sizeof *items);                                                     \
        for (size_t i = 0; i < count; i++) items[i] = ingot_##owner##_##role(owner, i);                                \
        return ports_create(#role, items, count);                                                                      \
    }

DEFINE_PORT_LIST(model, input)
DEFINE_PORT_LIST(model, output)
DEFINE_PORT_LIST(entry, input)
DEFINE_PORT_LIST(entry, output)

size_t ports_find(const Ports *ports, const char *name) {
    size_t low = 0;
    for (size_t high = ports->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(ingot_port_name(*ports->by_name[middle]), name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    if (low < ports->count && !strcmp(ingot_port_name(*ports->by_name[low]), name))
        return (size_t)(ports->by_name[low] - ports->items);
    size_t index = 0;
    while (index < ports->count && !ingot_port_answers_to(ports->items[index], name)) index++;
    return index;
}

const char *ports_own_name(const Ports *ports, const char *name) {
    size_t index = ports_find(ports, name);
    return index < ports->count ? ingot_port_name(ports->items[index]) : name;
}

static const char *list_ports(const Ports *ports) {
    if (!ports->count) return format("The model has no %ss.", ports->role);
    Listing listing = {format("The model's %ss are:\n  ", ports->role), .separator = "\n  "};
    for (size_t i = 0; i < ports->count; i++)
        listing_add(&listing, format("%s  %s", shown(ingot_port_name(ports->items[i])), port_text(ports->items[i])));
    return listing.text;
}

size_t ports_require(const Ports *ports, const char *name, const char *origin) {
    size_t index = ports_find(ports, name);
    if (index == ports->count)
        refuse("%s: the model has no %s named '%s'\n%s", origin, ports->role, shown(name), list_ports(ports));
    return index;
}

static Array read_onnx_tensor(const char *path) {
    ingot_tensor *tensor;
    check(ingot_tensor_from_onnx_file(path, &tensor));
    Array array = array_for_port(ingot_tensor_port(tensor));
    array.name = format("%s", array.name);
    array.origin = path;
    memcpy(array.elements, ingot_tensor_elements(tensor), array.count * ingot_type_size(array.type));
    ingot_tensor_free(tensor);
    return array;
}

static Array decode_array(const char *path, Bytes bytes) {
    static const char lfs_pointer[] = "version https://git-lfs";
    const char *suffix = strrchr(path, '.');
    if (npy_recognize(bytes)) return npy_read(path, bytes);
    if (npz_recognize(bytes))
        refuse("%s: it is an archive of named arrays, where one array is expected\nGive a .npy file.", path);
    if (bytes.size >= strlen(lfs_pointer) && !memcmp(bytes.start, lfs_pointer, strlen(lfs_pointer)))
        refuse("%s: it is a Git LFS pointer, not the data\nFetch the data with `git lfs pull`.", path);
    if (suffix && !strcmp(suffix, ".pb")) return read_onnx_tensor(path);
    refuse("%s: it is %s\nSave the data with numpy.save or numpy.savez.", path,
           bytes.size ? "neither a .npy nor a .npz file" : "empty");
}

static Bytes read_data_file(const char *path) {
    depfile_add(NULL, path);
    return read_file(path);
}

Array data_read_array(const char *path) { return decode_array(path, read_data_file(path)); }

// A tensor whose own name is no port's goes by its number.
static Arrays read_folder(const char *folder, const Ports *ports) {
    Arrays arrays = {allocate(ports->count + 1, sizeof(Array)), 0};
    for (size_t i = 0; i <= ports->count; i++) {
        const char *path = format("%s/%s_%zu.pb", folder, ports->role, i);
        if (!path_exists(path)) continue;
        if (i == ports->count) refuse("%s: the model has too few %ss for it\n%s", path, ports->role, list_ports(ports));
        Array array = read_onnx_tensor(path);
        if (ports_find(ports, array.name) == ports->count) array.name = ingot_port_name(ports->items[i]);
        arrays.items[arrays.count++] = array;
    }
    if (ports->count && !arrays.count)
        refuse("%s: the folder has no %s_0.pb\nGive a folder such as test_data_set_0.", folder, ports->role);
    return arrays;
}

Arrays data_read(const char *path, const Ports *ports) {
    if (path_is_folder(path)) return read_folder(path, ports);
    Bytes bytes = read_data_file(path);
    if (npz_recognize(bytes)) return npz_read(path, bytes);
    Array *array = allocate(1, sizeof *array);
    *array = decode_array(path, bytes);
    if (ports->count != 1)
        refuse("%s: it holds one array, but the model has %zu %ss\nSay which it is for, by name. %s", path,
               ports->count, ports->role, list_ports(ports));
    array->name = ingot_port_name(ports->items[0]);
    return (Arrays){array, 1};
}

Arrays data_read_archive(const char *path, const char *refusal) {
    Bytes bytes = read_data_file(path);
    if (!npz_recognize(bytes)) refuse("%s: %s", path, refusal);
    return npz_read(path, bytes);
}
