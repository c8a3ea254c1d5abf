// Grafana's libraries ship these registries empty, and skip in silence whatever is not in them.
// So a board that uses anything else is refused here.
import * as data from '@grafana/data';

const transformers = new Map(Object.values(data.standardTransformers).map((one) => [one.id, one]));
data.standardTransformersRegistry.setInit(() =>
  [...transformers.values()].map((one) => ({ id: one.id, name: one.name, transformation: async () => one })),
);

const isNumber = (field) => field.type === 'number';
const STANDARD = {
  displayName: [data.displayNameOverrideProcessor],
  unit: [data.stringOverrideProcessor],
  noValue: [data.stringOverrideProcessor],
  min: [data.numberOverrideProcessor, isNumber],
  max: [data.numberOverrideProcessor, isNumber],
  decimals: [data.numberOverrideProcessor, isNumber],
  fieldMinMax: [data.booleanOverrideProcessor, isNumber],
  color: [],
  links: [data.dataLinksOverrideProcessor],
  mappings: [data.valueMappingsOverrideProcessor],
  thresholds: [data.thresholdsOverrideProcessor],
};

function option(id, process = data.identityOverrideProcessor, shouldApply = () => true) {
  const path = id.replace(/^custom\./, '');
  return { id, name: id, path, isCustom: path !== id, process, shouldApply, settings: { expandTemplateVars: true } };
}

export function fieldOptions({ fieldConfig: { defaults, overrides }, transformations }) {
  const { custom = {}, ...standard } = defaults;
  const ids = new Set([
    ...Object.keys(standard),
    ...Object.keys(custom).map((name) => `custom.${name}`),
    ...overrides.flatMap(({ properties }) => properties.map(({ id }) => id)),
  ]);
  const unknown = [
    ...[...ids].filter((id) => !id.startsWith('custom.') && !STANDARD[id]),
    ...transformations.map(({ id }) => id).filter((id) => !transformers.has(id)),
    ...overrides.map(({ matcher }) => matcher.id).filter((id) => !data.fieldMatchers.getIfExists(id)),
  ];
  if (unknown.length) throw new Error(`Grafana would skip ${unknown.join(', ')}`);
  return new data.FieldConfigOptionsRegistry(() => [...ids].map((id) => option(id, ...(STANDARD[id] ?? []))));
}
