"""Checks whether two JSON Schemas allow the same values, whatever their definitions are called."""

ANNOTATIONS = {"title", "description", "default", "examples", "deprecated", "discriminator", "$defs"}
UNIONS = ("anyOf", "oneOf")
ANYTHING = (True, {})


def difference(ours, theirs):
    """Describe where the two schemas first differ, or return "" if they are equivalent."""
    return Comparison(ours, theirs).difference(ours, theirs, "")


def plain(schema, root):
    """Return the schema in a normal form: its reference followed, no annotations, and one spelling for each rule."""
    schema = {} if schema is True else dict(schema)
    while "$ref" in schema:
        name = schema.pop("$ref").rpartition("/")[2]
        schema = {**root["$defs"][name], **schema}
    if "const" in schema:
        schema["enum"] = [schema.pop("const")]
    for key in ("additionalProperties", "items"):
        if schema.get(key) in ANYTHING:
            del schema[key]
    for key in {"required", "enum"} & schema.keys():
        schema[key] = sorted(schema[key], key=repr)
    if "anyOf" in schema:
        schema["anyOf"] = list(members(schema["anyOf"], root))
    return {key: value for key, value in schema.items() if key not in ANNOTATIONS}


def members(union, root):
    """Yield the alternatives of a union, with nested unions flattened."""
    for member in union:
        yield from members(member["anyOf"], root) if "anyOf" in member.keys() - ANNOTATIONS else [member]


class Comparison:
    """Compares the parts of two schemas, and remembers each pair so that recursive schemas end."""

    def __init__(self, our_root, their_root):
        self.our_root = our_root
        self.their_root = their_root
        self.known = {}

    def difference(self, ours, theirs, path):
        if ours is False or theirs is False:
            return "" if ours is theirs else f"{path}: {ours} beside {theirs}"
        pair = repr(ours), repr(theirs)
        if pair not in self.known:
            self.known[pair] = ""  # a schema may contain itself
            self.known[pair] = self.of_keys(plain(ours, self.our_root), plain(theirs, self.their_root), path)
        return self.known[pair]

    def of_keys(self, ours, theirs, path):
        if ours.keys() != theirs.keys():
            return f"{path}: {ours} beside {theirs}"
        return next(filter(None, (self.of_key(key, ours[key], theirs[key], path) for key in ours)), "")

    def of_key(self, key, ours, theirs, path):
        if key in UNIONS:
            found = [[self.difference(one, other, path) for other in theirs] for one in ours]
            unmatched = [row for row in (*found, *zip(*found, strict=True)) if all(row)]
            return max(unmatched[0], key=lambda text: text.index(":")) if unmatched else ""
        if key in ("items", "additionalProperties", "propertyNames"):
            return self.difference(ours, theirs, f"{path}[]")
        if key == "prefixItems":
            ours = dict(enumerate(ours))
            theirs = dict(enumerate(theirs))
        if key in ("properties", "prefixItems") and ours.keys() == theirs.keys():
            return next(filter(None, (self.difference(ours[n], theirs[n], f"{path}.{n}") for n in ours)), "")
        return "" if ours == theirs else f"{path}: {key} is {ours} beside {theirs}"
