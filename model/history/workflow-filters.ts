/** Ready-made filters for the list of workflows in the Temporal UI. */
import { type Status, workflowLink } from '../stored/status.ts';

/** In double quotes, which are escaped in a link, so that a terminal finds the link's end. */
const WORKFLOW_FILTERS = {
  operations: 'WorkflowType!="sweep" AND WorkflowType!="history" AND WorkflowType!="fleet" AND WorkflowType!="node"',
  purchases: 'WorkflowType="launch"',
  disruptions: 'WorkflowType="disruption"',
  nodes: 'WorkflowType="node" AND ExecutionStatus="Running"',
  'nodes that are not ready': 'ExecutionStatus="Running" AND NeapPhase!="ready" AND WorkflowType="node"',
} as const;

/** None if the UI's address is not known. */
export function filterLinks(temporal: Status['temporal']): { name: string; link: string }[] {
  const list = workflowLink(temporal, '')?.replace(/\/$/, '');
  if (!list) return [];
  return Object.entries(WORKFLOW_FILTERS).map(([name, query]) => ({
    name,
    link: `${list}?query=${encodeURIComponent(query)}`,
  }));
}
