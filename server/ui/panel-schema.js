// The current schema, with how the table is partitioned.

import { h } from "./dom.js";
import { quoted } from "./format.js";
import { metadataPanel } from "./metadata.js";
import { grid, muted, note } from "./widgets.js";

/** @import { Table } from "./table.js" */
/** @import { Field, FieldType, Metadata } from "./types.js" */

/**
 * @param {FieldType} type
 * @returns {string}
 */
function typeName(type) {
  if (typeof type === "string") {
    return type;
  }
  if (type.type === "list") {
    return `list<${typeName(type.element)}>`;
  }
  return type.type === "map" ? `map<${typeName(type.key)}, ${typeName(type.value)}>` : "struct";
}

/**
 * The fields within a type, at any depth, by their full names.
 * @param {FieldType} type
 * @param {string} prefix
 * @returns {Field[]}
 */
function fieldsWithin(type, prefix) {
  if (typeof type === "string") {
    return [];
  }
  if (type.type === "list") {
    return fieldsWithin(type.element, `${prefix}element.`);
  }
  if (type.type === "map") {
    return [
      ...fieldsWithin(type.key, `${prefix}key.`),
      ...fieldsWithin(type.value, `${prefix}value.`),
    ];
  }
  return type.fields.flatMap((field) => {
    const name = prefix + quoted(field.name);
    return [{ ...field, name }, ...fieldsWithin(field.type, `${name}.`)];
  });
}

/** @param {Metadata} metadata */
function render(metadata) {
  const schema =
    metadata.schemas?.find((one) => one["schema-id"] === metadata["current-schema-id"]) ??
    metadata.schema;
  const spec = metadata["partition-specs"]?.find(
    (one) => one["spec-id"] === metadata["default-spec-id"],
  );
  const rows = fieldsWithin({ type: "struct", fields: schema?.fields ?? [] }, "").map((field) => [
    [h("bdi", {}, field.name), field.doc && h("small", {}, field.doc)],
    [h("code", {}, typeName(field.type)), field.required && muted(" required")],
    spec?.fields
      .filter((part) => part["source-id"] === field.id && part.transform !== "void")
      .map((part) => part.transform)
      .join(", "),
  ]);
  return [
    grid("Columns", ["Column", "Type", "Partitioned by"], rows),
    note(`Format version ${metadata["format-version"]}, at `, h("code", {}, metadata.location)),
  ];
}

/** @param {Table} table */
export function schemaPanel(table) {
  return metadataPanel("Schema", table, render);
}
