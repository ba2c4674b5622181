// Reads a JSON Schema.

import { isObject } from "./json.js";

/**
 * Returns the schemas that a value may fit, other than null's, each with no reference or union at its top.
 * root is the document in which references look.
 */
export function alternatives(schema, root, followed = []) {
  if (!isObject(schema)) return [{}];
  const { $ref, allOf, anyOf, oneOf, ...own } = schema;
  const withOwn = (inner, path = followed) => alternatives(inner, root, path).map((each) => ({ ...each, ...own }));
  if (typeof $ref === "string") return followed.includes($ref) ? [] : withOwn(target($ref, root), [...followed, $ref]);
  if (allOf?.length === 1) return withOwn(allOf[0]);
  if ((anyOf ?? oneOf) && !own.properties) return (anyOf ?? oneOf).flatMap((option) => withOwn(option));
  if ("const" in own) own.enum = [own.const];
  return [own.type ?? (own.properties && "object")].flat().filter((type) => type !== "null").map((type) => ({ ...own, type }));
}

function target(reference, root) {
  const [document, ...path] = reference.split("/");
  return document === "#" ? path.reduce((node, name) => node?.[decodeURIComponent(name).replaceAll("~1", "/").replaceAll("~0", "~")], root) : undefined;
}

/** Returns a value in the shape of a schema, for the user to fill in. */
export function exampleOf(schema, root = schema, depth = 0) {
  const [shape = {}] = alternatives(schema, root);
  const inner = (part) => exampleOf(part ?? {}, root, depth + 1);
  const isDeep = depth >= 4; // a type may hold itself
  if (shape.enum) return shape.enum[0];
  switch (shape.type) {
    case "object":
      return Object.fromEntries((isDeep ? [] : shape.required ?? []).map((name) => [name, inner(shape.properties?.[name])]));
    case "array":
      return isDeep ? [] : shape.prefixItems?.map(inner) ?? [inner(shape.items)];
    case "integer":
    case "number":
      return shape.minimum ?? 0;
    case "boolean":
      return false;
    default:
      return "";
  }
}
