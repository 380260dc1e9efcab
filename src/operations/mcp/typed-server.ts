/* FORWARD */ export { typedServer } from '../mcp.ts';
