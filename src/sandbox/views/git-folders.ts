/* FORWARD */ export { findGitFolders } from '../../draft/files/git-folders.ts';
/* FORWARD */ export { gitStateOf } from '../../draft/files/git-folders.ts';
