export { FIRING_SOURCES, type Source } from '../database/rule/source';
